// Completion of functions and their parameters, of fields, and of a field's common values.

import { type Completion, type CompletionContext, type CompletionResult, insertCompletionText } from "@codemirror/autocomplete";
import { syntaxTree } from "@codemirror/language";
import type { Field } from "../api/types.ts";
import { visible } from "../parts/text.ts";
import { type FunctionInfo, functions, quoted } from "./language.ts";

const WORD = /[\w.#@:]*$/;

function call({ name, help, example, parameters }: FunctionInfo): Completion {
  return {
    label: name,
    type: "function",
    detail: `(${parameters.slice(0, 3).map((parameter) => parameter.name).join(", ")}${parameters.length > 3 ? ", …" : ""})`,
    info: `${name} ${help}.\n${example}`,
    apply: (view, _, from, to) => view.dispatch({ changes: { from, to, insert: `${name}()` }, selection: { anchor: from + name.length + 1 } }),
  };
}

/** A name or a value from the logs, which goes in as the engine would spell it. */
function logText(text: string, more: Partial<Completion>): Completion {
  const apply: Completion["apply"] = (view, _, from, to) => {
    const { doc } = view.state;
    void quoted(text).then((spelled) => view.state.doc === doc && view.dispatch(insertCompletionText(view.state, spelled, from, to)));
  };
  return { label: visible(text, 100), apply: /^[\w.#@]+$/.test(text) ? text : apply, ...more };
}

/** The name of the innermost call that is open at the end of `text`. */
function openCall(text: string): string | undefined {
  const open: string[] = [];
  for (const [token] of text.matchAll(/"(?:\\.|[^"\\])*"|[\w:]+\(?|[()]/g)) {
    if (token === ")") open.pop();
    else if (token.endsWith("(")) open.push(token.slice(0, -1));
  }
  return open.at(-1)?.toLowerCase();
}

export async function complete(context: CompletionContext, fields: Field[]): Promise<CompletionResult | null> {
  const word = context.matchBefore(WORD);
  if (!word || ["string", "regexp", "comment"].includes(syntaxTree(context.state).resolveInner(context.pos, -1).name)) return null;
  const before = context.state.sliceDoc(0, word.from);
  const result = (options: Completion[]): CompletionResult => ({ from: word.from, options, validFor: /^[\w.#@:]*$/ });
  const calling = openCall(before);
  const compared = calling ? undefined : fields.find(({ name }) => name === /([\w.#@]+)\s*!?=\s*$/.exec(before.slice(-200))?.[1]);
  if (compared) return result(compared.top.map(({ value }, rank) => logText(value, { type: "constant", boost: -rank })));
  if (word.from === word.to && !context.explicit) return null;

  const all = await functions();
  const parameters = all.find(({ name }) => name.toLowerCase() === calling)?.parameters ?? [];
  return result([
    ...fields.map(({ name }) => logText(name, { type: "property", detail: "field", boost: 2 })),
    ...parameters.map(({ name, default: usual }) => ({ label: `${name}=`, type: "keyword", detail: usual?.trim(), boost: 1 })),
    ...all.map(call),
  ]);
}
