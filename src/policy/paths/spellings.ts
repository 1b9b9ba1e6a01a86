const HOME = /^(?:~|\$HOME|\$\{HOME\}|\$env:(?:HOME|USERPROFILE)|%USERPROFILE%|%HOMEDRIVE%%HOMEPATH%)(?=[\\/]|$)/i;
const WORKING_FOLDER = /^(?:~\+|\$PWD|\$\{PWD\}|%CD%)(?=[\\/]|$)/;
const NAMED_HOME = /^~([\w.-]+)(?=\/|$)/;
const URL_START = /^(?:file:(?:\/\/(?![A-Za-z][:|])[^/]*)?|[a-z][a-z\d+.-]{1,30}:\/\/)/i;
/** `\\?\C:\a`, `\\host\C$\a` and the `/C:/a` of a file URL all name `C:\a`. */
const DRIVE_ALIAS = /^(?:\/[/?][?.]\/([A-Za-z]):|\/\/(?:[?.]\/UNC\/)?[^/]+\/([A-Za-z])\$|\/([A-Za-z])[:|])(?=\/|$)/i;
/** Git Bash, Cygwin and WSL mount a drive as a folder. */
const MOUNTED_DRIVE = /^\/(?:mnt\/|cygdrive\/)?([A-Za-z])(?=\/|$)/;
/** Without any of these, a text has one spelling. */
const SPECIAL = /^[~$%"'@\s-]|[\\:=,%\0]|[. ]\/|[."'\s]$/;
/** A text with more separators than this is data, and only its ends are tried. */
const MAX_PIECES = 16;

/**
 * The paths for which a server or a program may take a text, each with `/` as its separator and the user's home written
 * out. With `isExact` the text is neither trimmed nor cut at `=` and `,`, which would find paths in a file's content.
 */
export function spellingsOf(text: string, userHome: string, isExact: boolean): string[] {
  if (!SPECIAL.test(text)) return withDrive(text, userHome);
  const texts = new Set([text]);
  const extend = (more: (text: string) => readonly string[]): void => {
    for (const known of [...texts]) for (const next of more(known)) if (next !== "") texts.add(next);
  };
  extend((text) => text.split("\0", 1));
  if (!isExact) extend((text) => [text.trim().replace(/^["']|["']$/g, "")]);
  if (!isExact) extend(optionValues);
  extend(urlPaths);
  extend(colonPieces);
  extend((text) => [text.replace(HOME, () => userHome).replace(WORKING_FOLDER, ".")]);
  extend((text) => [text.replace(NAMED_HOME, (_, user) => user === "root" ? "/root" : `${userHome}/../${user}`)]);
  extend(windowsForms);
  return [...texts].flatMap((text) => withDrive(text, userHome));
}

/** The paths in `--file=a`, `if=a`, `-fa`, `@a` and `type=bind,src=a`. */
function optionValues(text: string): string[] {
  const assigned = /^[^\s=]{1,64}=/.exec(text)?.[0];
  const values = [assigned ? text.slice(assigned.length) : text];
  if (/^-[A-Za-z][.~/$@]/.test(text)) values.push(text.slice(2));
  if (/[,=]/.test(text) && !/\s/.test(text)) values.push(...piecesOf(text, /[,=]/));
  return values.map((value) => value.replace(/^[@<]/, ""));
}

/** The paths in `HEAD:a`, `host:a`, `a:12` and `a:/mounted`. */
function colonPieces(text: string): string[] {
  const first = text.indexOf(":");
  if (first < 0 || /\s/.test(text.slice(0, first + 2)) || URL_START.test(text)) return [];
  const afterDrive = /^[A-Za-z]:[\\/]/.test(text);
  return afterDrive ? [] : [text.slice(first + 1), ...piecesOf(text, /:/).filter((piece) => !/\s/.test(piece))];
}

function piecesOf(text: string, separator: RegExp): string[] {
  const pieces = text.split(separator);
  return pieces.length <= MAX_PIECES ? pieces : [...pieces.slice(0, MAX_PIECES / 2), ...pieces.slice(-MAX_PIECES / 2)];
}

function urlPaths(text: string): string[] {
  if (!text.includes(":")) return text.includes("%") ? [percentDecoded(text)] : [];
  // A URL parser drops tabs and line breaks, and takes a backslash for a slash.
  const url = text.replace(/[\t\r\n]/g, "").replaceAll("\\", "/");
  const start = URL_START.exec(url)?.[0];
  if (start === undefined) return [];
  const rest = url.slice(start.length), paths = [rest, rest.split(/[?#]/, 1)[0] ?? ""];
  // Many servers just cut `file://` off, so that `file://.env` and `file://~/a` work there.
  if (/^file:\/\//i.test(url)) paths.push(url.slice("file://".length));
  return paths.flatMap((path) => [path, percentDecoded(path)]);
}

function percentDecoded(text: string): string {
  return text.replace(/(?:%[\da-f]{2}){1,1024}/gi, (run) => {
    const bytes = Uint8Array.from(run.slice(1).split("%"), (digits) => parseInt(digits, 16));
    return new TextDecoder().decode(bytes);
  });
}

/** Windows takes either separator, drops the dots and spaces that end a name, and reads `a::$DATA` as the file `a`. */
function windowsForms(text: string): string[] {
  if (!/[\\:]|[. ](?:\/|$)|^\/\//.test(text)) return [];
  const slashed = text.replaceAll("\\", "/").replace(DRIVE_ALIAS, "$1$2$3:").replace(/^\/\/[?.]\/UNC\//i, "//");
  const names = slashed.split("/").map((name, at) => {
    if (name === ".." || (at === 0 && /^[A-Za-z]:$/.test(name))) return name;
    let end = name.includes(":") ? name.indexOf(":") : name.length;
    while (end > 0 && (name[end - 1] === "." || name[end - 1] === " ")) end--;
    return name !== "" && end === 0 ? "." : name.slice(0, end);
  });
  return [slashed, names.join("/")];
}

/** On Windows, a path that starts at `/` lies on a drive. */
function withDrive(path: string, userHome: string): string[] {
  if (userHome[1] !== ":" || !path.startsWith("/")) return [path];
  return [path, userHome.slice(0, 2) + path, path.replace(MOUNTED_DRIVE, "$1:")];
}
