import icon from "./icon.svg" with { type: "text" };
import script from "./live.js" with { type: "text" };
import frame from "./frame.css" with { type: "text" };
import panels from "./panels.css" with { type: "text" };
import table from "./table.css" with { type: "text" };

/** The bundler puts these texts into the program. They hold nothing of a log, and need no token. */
export const ASSETS: readonly { readonly path: string; readonly type: string; readonly text: string }[] = [
  { path: "/page/icon.svg", type: "image/svg+xml", text: icon },
  { path: "/page/live.js", type: "text/javascript; charset=utf-8", text: script },
  { path: "/page/style.css", type: "text/css; charset=utf-8", text: frame + panels + table },
];
