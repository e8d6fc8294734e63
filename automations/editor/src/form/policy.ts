/** Keeps CodeMirror within a Content-Security-Policy that allows no inline styles. */
import { EditorView } from "@codemirror/view";
import { StyleModule } from "style-mod";

const sheets = new Map<StyleModule, CSSStyleSheet>();

function sheetOf(module: StyleModule): CSSStyleSheet {
  const sheet = sheets.get(module) ?? new CSSStyleSheet();
  if (!sheets.has(module)) sheet.replaceSync(module.getRules());
  sheets.set(module, sheet);
  return sheet;
}

// CodeMirror would put its styles in a <style> tag. The policy does not apply to adopted sheets.
StyleModule.mount = (_root, modules) => {
  const wanted = [modules].flat().map(sheetOf);
  const adopted = document.adoptedStyleSheets;
  if (wanted.every((sheet) => adopted.includes(sheet))) return;
  document.adoptedStyleSheets = [...adopted.filter((sheet) => !wanted.includes(sheet)), ...wanted];
};

/** Chrome adds style attributes when it types over a selection itself, and each is reported as a violation. */
export const typeOverSelection = EditorView.domEventHandlers({
  beforeinput(event, view) {
    const selection = getSelection(); // the editor's own may not have caught up with it yet
    if (event.inputType !== "insertText" || !event.data || selection?.type !== "Range") return false;
    if (view.state.readOnly) return true;
    const range = selection.getRangeAt(0);
    const from = view.posAtDOM(range.startContainer, range.startOffset);
    const to = view.posAtDOM(range.endContainer, range.endOffset);
    const changes = view.state.changes({ from, to, insert: event.data });
    view.dispatch({
      changes,
      selection: { anchor: changes.mapPos(to, 1) },
      userEvent: "input.type",
      scrollIntoView: true,
    });
    return true;
  },
});
