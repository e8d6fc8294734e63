interface Props<T extends string> {
  names: readonly T[];
  current: T;
  onChange: (name: T) => void;
  title?: (name: T) => string;
  className?: string;
}

export function Tabs<T extends string>({ names, current, onChange, title = String, className = "tabs" }: Props<T>) {
  return (
    <div className={className}>
      {names.map((name) => (
        <button type="button" key={name} aria-pressed={name === current} onClick={() => onChange(name)}>
          {title(name)}
        </button>
      ))}
    </div>
  );
}
