// Colours for the editor. This only guesses at tokens as they are typed: the engine's parser finds the mistakes.

import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { tags } from "@lezer/highlight";

const NAME = /^[\p{L}\p{N}_.#@:*-]+(\[\d*\][\p{L}\p{N}_.]*)*/u;

interface State {
  isInComment: boolean;
  /** From `:=` to the step's end, where `/` divides. */
  isInExpression: boolean;
}

const language = StreamLanguage.define<State>({
  startState: () => ({ isInComment: false, isInExpression: false }),
  languageData: { commentTokens: { line: "//" }, closeBrackets: { brackets: ["(", "[", "{", '"'] } },
  token(stream, state) {
    if (state.isInComment || stream.match("/*")) {
      state.isInComment = !stream.match(/^.*?\*\//);
      if (state.isInComment) stream.skipToEnd();
      return "comment";
    }
    if (stream.eatSpace()) return null;
    if (stream.match(/^\/\/.*/)) return "comment";
    if (stream.match(/^"(\\.|[^"\\])*"?/)) return "string";
    if (!state.isInExpression && stream.match(/^\/(\\.|[^/\\])+\/[a-zA-Z]*/)) return "regexp";
    if (stream.match(/^(:=|[|;])/)) {
      state.isInExpression = stream.current() === ":=";
      return "operator";
    }
    if (stream.match(/^[?$]\w+/)) return "keyword";
    if (stream.match(NAME)) {
      if (/^(and|or|not|like|case|match)$/i.test(stream.current()) && stream.peek() !== "=") return "keyword";
      if (stream.peek() === "(") return "macroName";
      if (stream.match(/^\s*(!?=|:=|[<>])/, false)) return "propertyName";
      return /^-?\d+(\.\d+)?[a-z]*$/.test(stream.current()) ? "number" : null;
    }
    stream.next();
    return "operator";
  },
});

const style = HighlightStyle.define([
  { tag: tags.comment, class: "token-comment" },
  { tag: [tags.string, tags.regexp], class: "token-text" },
  { tag: tags.number, class: "token-number" },
  { tag: tags.keyword, class: "token-keyword" },
  { tag: tags.macroName, class: "token-function" },
  { tag: tags.propertyName, class: "token-field" },
  { tag: tags.operator, class: "token-operator" },
]);

export const highlighting = [language, syntaxHighlighting(style)];
