/** CodeMirror puts its styles in a <style> tag, which a Content-Security-Policy refuses. It allows adopted sheets. */
import { StyleModule } from "style-mod";

const sheets = new Map<StyleModule, CSSStyleSheet>();

function sheetOf(module: StyleModule): CSSStyleSheet {
  const sheet = sheets.get(module) ?? new CSSStyleSheet();
  if (!sheets.has(module)) sheet.replaceSync(module.getRules());
  sheets.set(module, sheet);
  return sheet;
}

StyleModule.mount = (_root, modules) => {
  const wanted = [modules].flat().map(sheetOf);
  const adopted = document.adoptedStyleSheets;
  if (wanted.every((sheet) => adopted.includes(sheet))) return;
  document.adoptedStyleSheets = [...adopted.filter((sheet) => !wanted.includes(sheet)), ...wanted];
};
