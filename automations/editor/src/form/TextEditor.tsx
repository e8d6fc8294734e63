import { acceptCompletion, autocompletion, type CompletionContext, startCompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { json } from "@codemirror/lang-json";
import { python } from "@codemirror/lang-python";
import { indentUnit, syntaxHighlighting } from "@codemirror/language";
import { Compartment, EditorState, Transaction } from "@codemirror/state";
import {
  Decoration,
  EditorView,
  placeholder as hint,
  keymap,
  lineNumbers,
  MatchDecorator,
  ViewPlugin,
} from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { use, useEffect, useLayoutEffect, useRef } from "react";
import { gettext } from "../i18n";
import { among, isInBraces, paths, references } from "./completion";
import { FormContext, type Target } from "./context";
import { typeOverSelection } from "./policy";

interface Props {
  label: string;
  value: string;
  onChange: (text: string) => void;
  language?: keyof typeof LANGUAGES;
  literal?: boolean;
  choices?: string[];
  placeholder?: string;
  autoFocus?: boolean;
}

const marker = new MatchDecorator({ regexp: /\{\{.*?\}\}/g, decoration: Decoration.mark({ class: "reference" }) });
const markReferences = ViewPlugin.define(
  (view) => ({
    marks: marker.createDeco(view),
    update(update) {
      this.marks = marker.updateDeco(update, this.marks);
    },
  }),
  { decorations: (plugin) => plugin.marks },
);
const LANGUAGES = {
  python: () => [python(), lineNumbers(), indentUnit.of("    ")],
  json: () => [json()],
  template: () => [lineNumbers()],
};
const PHRASES = { Completions: gettext("Completions"), "Selection deleted": gettext("Selection deleted") };
const described = new Compartment();

export function TextEditor(props: Props) {
  const { label, value, placeholder = "", language, literal } = props;
  const form = use(FormContext);
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const latest = useRef({ ...props, form });
  latest.current = { ...props, form };

  useLayoutEffect(() => {
    const isCode = language === "python";
    const target: Target = {
      isCode,
      insert({ reference, code }) {
        const isOpen = isInBraces(editor.state, editor.state.selection.main.from);
        editor.dispatch(
          editor.state.replaceSelection(isCode ? (code ?? "") : isOpen ? reference : `{{ ${reference} }}`),
        );
        editor.focus();
      },
    };
    const complete = (context: CompletionContext) => {
      const { choices, form } = latest.current;
      if (isCode) return paths(context, form.variables ?? []);
      return (literal ? null : references(context, form.variables ?? [])) ?? (choices ? among(context, choices) : null);
    };
    const offer = () => void (latest.current.choices && startCompletion(editor));
    const editor: EditorView = new EditorView({
      parent: parent.current ?? undefined,
      doc: latest.current.value,
      extensions: [
        history(),
        typeOverSelection,
        EditorState.phrases.of(PHRASES),
        autocompletion({ override: [complete], icons: false }),
        keymap.of([
          { key: "Tab", run: acceptCompletion },
          { key: "Enter", run: () => Boolean(latest.current.choices) },
          ...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"),
          ...historyKeymap,
        ]),
        language ? [LANGUAGES[language](), syntaxHighlighting(classHighlighter)] : [],
        literal || isCode ? [] : markReferences,
        described.of([]),
        EditorView.lineWrapping,
        // Or a lone carriage return in the text would come back as a line feed.
        EditorState.lineSeparator.of("\n"),
        EditorView.clipboardInputFilter.of((text) => text.replaceAll("\r\n", "\n")),
        EditorState.readOnly.of(Boolean(latest.current.form.readOnly)),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (docChanged && state.sliceDoc() !== latest.current.value) latest.current.onChange(state.sliceDoc());
        }),
        EditorView.domEventHandlers({
          click: offer,
          focus: () => latest.current.form.onTarget?.(() => (isCode || !literal ? target : undefined)),
        }),
      ],
    });
    view.current = editor;
    if (latest.current.autoFocus) editor.focus();
    return () => {
      latest.current.form.onTarget?.((before) => (before === target ? undefined : before));
      editor.destroy();
    };
  }, [language, literal]);

  // biome-ignore lint/correctness/useExhaustiveDependencies: a new language or mode makes a new editor
  useEffect(() => {
    const extensions = [EditorView.contentAttributes.of({ "aria-label": label }), placeholder ? hint(placeholder) : []];
    view.current?.dispatch({ effects: described.reconfigure(extensions) });
  }, [label, placeholder, language, literal]);

  useLayoutEffect(() => {
    const editor = view.current;
    if (editor && editor.state.sliceDoc() !== value) {
      const changes = { from: 0, to: editor.state.doc.length, insert: value };
      editor.dispatch({ changes, annotations: Transaction.addToHistory.of(false) });
    }
  }, [value]);

  return <div ref={parent} className={`text ${language ?? ""} ${props.choices ? "has-choices" : ""}`} />;
}
