/** Translation, through the catalog that Django's admin serves. The build lists each call whose texts are literals. */
type Values = Record<string, string | number | null | undefined>;

declare const django: {
  gettext(text: string): string | undefined;
  ngettext(one: string, many: string, count: number): string;
  interpolate(text: string, values: Values, named: true): string;
};

/** For a text from the server, such as a node's title. Django gives undefined for one like "constructor". */
export const translated = (text: string) => django.gettext(text) ?? text;

/** `%(name)s` in the text stands for one of the values. */
export const gettext = (text: string, values: Values = {}) => django.interpolate(translated(text), values, true);

/** `%(count)s` stands for the count. */
export const ngettext = (one: string, many: string, count: number, values: Values = {}) =>
  django.interpolate(django.ngettext(one, many, count), { count: count.toLocaleString(), ...values }, true);
