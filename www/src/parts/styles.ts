import { unsafeCSS } from "lit";
import plot from "uplot/dist/uPlot.min.css?inline";
import results from "./results.css?inline";
import theme from "./theme.css?inline";

/** For the shadow root of the widget or the app. They are adopted sheets, which a strict policy allows. */
export const sharedStyles = [plot, theme, results].map((sheet) => unsafeCSS(sheet));
