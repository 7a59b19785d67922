// The query's editor.

import { acceptCompletion, autocompletion, closeBrackets, closeBracketsKeymap, closeCompletion, insertBracket, moveCompletionSelection, selectedCompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, insertNewline } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { type Diagnostic, linter } from "@codemirror/lint";
import type { Text } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, placeholder } from "@codemirror/view";
import { customElement, property } from "lit/decorators.js";
import { KerfError } from "../api/error.ts";
import type { Field } from "../api/types.ts";
import { Part } from "../parts/part.ts";
import { complete } from "./completion.ts";
import { highlighting } from "./highlighting.ts";
import { eventsOf } from "./language.ts";

/** The engine counts characters, and the editor UTF-16 units. */
function advanced(doc: Text, from: number, chars: number): number {
  return from + Array.from(doc.sliceString(from, from + 2 * chars)).slice(0, chars).join("").length;
}

async function mistakes({ state: { doc } }: EditorView): Promise<Diagnostic[]> {
  try {
    if (doc.length > 0) await eventsOf(doc.toString());
    return [];
  } catch (thrown) {
    const { line, column = 1, length = 0, message } = KerfError.from(thrown);
    if (line === undefined) return [];
    const from = advanced(doc, doc.line(line).from, column - 1);
    return [{ from, to: advanced(doc, from, length), severity: "error", message: message.replace(/^.*?: |\n[^]*/g, "") }];
  }
}

/** Left to itself, the browser would give the new text the old one's colour by an inline style, which the policy refuses. */
function typeOver({ inputType, data, isComposing }: InputEvent, view: EditorView): boolean {
  if (inputType !== "insertText" || data === null || isComposing || view.state.selection.main.empty) return false;
  view.dispatch(insertBracket(view.state, data) ?? view.state.update(view.state.replaceSelection(data), { userEvent: "input.type" }));
  return true;
}

/** Tells `run` on Enter. */
@customElement("kerf-editor")
export class Editor extends Part {
  @property({ attribute: false }) fields: Field[] = [];
  #view?: EditorView;

  get text(): string {
    return this.#view?.state.doc.toString() ?? "";
  }

  set text(insert: string) {
    const view = this.#view;
    if (view && insert !== this.text) view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert }, selection: { anchor: view.state.toText(insert).length } });
  }

  override focus(): void {
    this.#view?.focus();
  }

  override connectedCallback(): void {
    super.connectedCallback();
    const run = (view: EditorView): boolean => {
      closeCompletion(view);
      this.tell("run");
      return true;
    };
    // Nothing is chosen until an arrow or Tab says so, and so Enter runs what was typed.
    const takeFirst = (view: EditorView): boolean => (selectedCompletion(view.state) !== null || moveCompletionSelection(true)(view)) && acceptCompletion(view);
    this.#view ??= new EditorView({
      parent: this,
      root: this.getRootNode() as ShadowRoot,
      extensions: [
        keymap.of([{ key: "Enter", run, shift: insertNewline }, { key: "Mod-Enter", run }, { key: "Tab", run: takeFirst }, ...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
        autocompletion({ override: [(context) => complete(context, this.fields)], selectOnOpen: false, icons: false, interactionDelay: 0 }),
        linter(mistakes, { delay: 400 }),
        highlighting,
        history(),
        closeBrackets(),
        bracketMatching(),
        highlightSpecialChars(),
        placeholder("Words to find, or a query such as level=ERROR | top(service)"),
        EditorView.lineWrapping,
        EditorView.domEventHandlers({ beforeinput: typeOver }),
        EditorView.contentAttributes.of({ "aria-label": "Query", tabindex: "0" }),
      ],
    });
  }
}
