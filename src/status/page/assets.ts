import icon from "./icon.svg" with { type: "text" };
import dom from "./dom.js" with { type: "text" };
import live from "./live.js" with { type: "text" };
import tableScript from "./table.js" with { type: "text" };
import frame from "./frame.css" with { type: "text" };
import panels from "./panels.css" with { type: "text" };
import table from "./table.css" with { type: "text" };
import rows from "./rows.css" with { type: "text" };
import machines from "./machines.css" with { type: "text" };

const SCRIPT = "text/javascript; charset=utf-8";

/** The bundler puts these texts into the program. They hold nothing of a log, and need no token. */
export const ASSETS: readonly { readonly path: string; readonly type: string; readonly text: string }[] = [
  { path: "/page/icon.svg", type: "image/svg+xml", text: icon },
  { path: "/page/dom.js", type: SCRIPT, text: dom },
  { path: "/page/live.js", type: SCRIPT, text: live },
  { path: "/page/table.js", type: SCRIPT, text: tableScript },
  { path: "/page/style.css", type: "text/css; charset=utf-8", text: frame + panels + table + rows + machines },
];
