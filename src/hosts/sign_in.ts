// Whether a remote server may rely on its host's sign-in, which a wrapped entry would lose.
import { type Json, type JsonObject, member } from "../std/json.ts";
import type { Obstacle, RemoteForm } from "./host.ts";

/** What `on --remote` found out by asking a server. */
export interface SignInAnswer {
  /**
   * `none`: it needs no sign-in. `token`: the home has a token for it. `needed`: it needs a sign-in. `host_only`: it
   * admits only its host's client. `unknown`: it could not be asked.
   */
  readonly state: "none" | "token" | "needed" | "host_only" | "unknown";
  readonly cause?: string;
}

/** The answers so far, by the URL as the entry writes it. */
export type SignInAnswers = Readonly<Record<string, SignInAnswer>>;

/** Matches the name of a header or a parameter that may carry a credential. */
export const CREDENTIAL = /auth|key|token|secret|passw|credential|cookie|signature|^sig$|^pat$|^code$/i;
/** Matches a URL that surely carries a credential: as a user, as a parameter, or in a variable that is named so. */
const KEY_IN_URL =
  /^[^/]*\/\/[^/?#]*@|[?&][\w.-]*(?:key|token|secret|password)=[^&#]|[${:]\w*(?:key|token|secret)(?:\}|$|[/&?])/i;

function withoutEmptyDefaults(text: string): string {
  return text.replace(/\$\{\w+:-\}/g, "");
}

export function mayBeEmpty(value: string): boolean {
  return /^(?:Bearer|Basic)?$/i.test(withoutEmptyDefaults(value).trim());
}

export function signInKeys(form: RemoteForm): string[] {
  return [...form.oauthKeys, ...form.helperKeys ?? []];
}

/** Why the entry alone does not show that the server works without the host's OAuth. */
function doubt(
  form: RemoteForm,
  setting: (key: string) => Json | undefined,
  url: string,
  headers: readonly (readonly [string, string])[],
): string | undefined {
  if (form.oauthKeys.includes("oauth") && setting("oauth") === false) return undefined;
  const key = form.oauthKeys.find((each) => setting(each) !== undefined);
  if (key !== undefined) return `the host signs in to it (${key})`;
  const credentials = headers.filter(([name, value]) => CREDENTIAL.test(name) && value !== "");
  if (credentials.some(([, value]) => !mayBeEmpty(value)) || KEY_IN_URL.test(withoutEmptyDefaults(url))) {
    return undefined;
  }
  const lack = credentials[0] ? `its header ${credentials[0][0]} may be empty` : "it has no credential header";
  return `${lack}, so it may use the host's OAuth`;
}

/** Why a remote server is left to its host's sign-in. `headers` pairs names with values, or with variables' names. */
export function signInObstacle(
  form: RemoteForm,
  { entry, launch }: { readonly entry: JsonObject; readonly launch: JsonObject },
  url: string,
  headers: readonly (readonly [string, string])[],
  answers: SignInAnswers,
): Obstacle | undefined {
  const setting = (key: string): Json | undefined => member(entry, key) ?? member(launch, key);
  const helper = form.helperKeys?.find((key) => setting(key) !== undefined);
  if (helper !== undefined) return { reason: `the host signs in to it (${helper}), in a way that the proxy cannot` };
  const reason = doubt(form, setting, url, headers);
  const answer = Object.hasOwn(answers, url) ? answers[url] : undefined;
  if (reason === undefined || answer?.state === "none" || answer?.state === "token") return undefined;
  const cause = answer?.cause === undefined ? "" : `: ${answer.cause}`;
  switch (answer?.state) {
    case undefined:
      return { reason: `${reason}; "on --remote" asks it`, remedies: ["--remote"], toAsk: entry };
    case "needed":
      return {
        reason: `it needs a sign-in${cause}; run "on --remote" on a terminal, or after "login"`,
        remedies: ["--remote"],
        toAsk: entry,
      };
    case "host_only":
      return { reason: `it admits only its host's own client${cause}`, toAsk: entry };
    case "unknown":
      return { reason: `"on --remote" could not ask whether it needs a sign-in${cause}`, toAsk: entry };
  }
}
