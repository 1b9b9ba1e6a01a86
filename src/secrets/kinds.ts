import { privateKeyEnd } from "./private_key.ts";

/**
 * One way to recognise a kind of secret. To keep scanning linear, a pattern that can fail after a long run must not be
 * able to run over its own anchor, unless `startsWord` rules that out.
 */
export interface Detector {
  /** Rows record this name, so it never changes. */
  readonly kind: string;
  /** A match starts with one of these, in any case. Each has at least three characters. */
  readonly anchors: readonly string[];
  /** Tried where an anchor starts. If it has a group, the group ends the match and is the secret. */
  readonly pattern: RegExp;
  /** The anchor also occurs inside ordinary words, so it counts only at the start of one. */
  readonly startsWord?: boolean;
  /** Tells a secret from a placeholder or a piece of code. */
  readonly accepts?: (secret: string) => boolean;
  /** Where the secret ends, given where the pattern did. Undefined if no secret follows. */
  readonly end?: (text: string, from: number) => number | undefined;
}

type Options = Pick<Detector, "startsWord" | "accepts" | "end">;

function detector(kind: string, anchors: string, pattern: RegExp, options: Options = {}): Detector {
  const { startsWord, accepts, end } = options;
  const sticky = new RegExp(pattern.source, `${pattern.flags}y`);
  return { kind, anchors: anchors.toLowerCase().split(" "), pattern: sticky, startsWord, accepts, end };
}

/** A secret that only the name before it gives away: `NAME=value`, `name: value` or `"name": "value"`. */
function labelled(kind: string, anchors: string, label: RegExp, value: RegExp, options?: Options): Detector {
  const pattern = String.raw`(?:${label.source})\\?["']?[ \t]{0,16}[:=][ \t]{0,16}\\?["']?(${value.source})`;
  return detector(kind, anchors, new RegExp(pattern, label.flags), options);
}

/** A name that is called or indexed is code. */
const LABELLED_VALUE = /[\w+/.~-]{16,}(?![\w+/.~([-])={0,2}/;
const WORD: Options = { startsWord: true };
const PLACEHOLDER = /^(?:[$%<{[(*]|(?:your|my|the|some|test|example)[_-])|^(?:pass(?:word|wd)?|pwd?|secret|x+|\.+)$/i;
const PROPERTY = /^[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+$/;

const isFilledIn = (secret: string): boolean => !PLACEHOLDER.test(secret);
const hasDigitAndLetter = (secret: string): boolean => /\d/.test(secret) && /[A-Za-z]/.test(secret);
const isValue = (secret: string): boolean => hasDigitAndLetter(secret) && isFilledIn(secret) && !PROPERTY.test(secret);
/** Words joined by hyphens or underscores have no long unbroken run. */
const isRandom = (secret: string): boolean => /[A-Za-z0-9]{16}/.test(secret);

function isUserAndPassword(base64: string): boolean {
  const whole = base64.slice(0, Math.min(base64.length - base64.length % 4, 256)).replaceAll("=", "");
  return whole.length % 4 !== 1 && /^[ -9;-~]*:[ -~]+$/.test(atob(whole));
}

/** Secrets with a form of their own. */
const BY_FORM: readonly Detector[] = [
  detector("private-key", "-----BEGIN", /-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----/, {
    end: privateKeyEnd,
  }),
  // The same header in base64, as a kubeconfig holds it: plain, RSA, EC and OpenSSH.
  detector("private-key", "LS0tLS1CRUdJTiB", /LS0tLS1CRUdJTiB(?:QUklW|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI)[\w+/]{40,}=*/),
  detector("private-key", "Private-Lines:", /Private-Lines: \d{1,3}\r?\n([A-Za-z0-9+/=\r\n]{40,})(?=\r?\n)/),
  detector("age-secret-key", "AGE-SECRET-KEY-", /AGE-SECRET-KEY-(?:PQ-)?1[A-Z0-9]{58,}/),
  detector("aws-access-key-id", "AKIA ASIA ABIA", /A[KSB]IA[A-Z0-9]{16}(?![A-Za-z0-9])/),
  detector("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", /gh[pousr]_[A-Za-z0-9]{36,}/),
  detector("github-token", "github_pat_", /github_pat_\w{40,}/),
  detector("gitlab-token", "glpat- gldt- glrt- glptt-", /gl(?:pat|dt|rt|ptt)-[\w-]{20,}(?:\.\w\w\.\w{9})?/),
  detector("slack-token", "xox xapp-", /(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{18,}/),
  detector("slack-webhook", "hooks.slack.com/", /hooks\.slack\.com\/(?:services|workflows|triggers)\/([\w/]{30,})/),
  detector("discord-webhook", "/api/webhooks/", /\/api\/webhooks\/\d{17,20}\/([\w-]{60,})/),
  detector("telegram-bot-token", ":AA", /:(AA[\w-]{32,33})(?![\w+/=-])/),
  detector("stripe-key", "sk_live_ rk_live_ sk_test_ rk_test_", /[sr]k_(?:live|test)_[A-Za-z0-9]{20,}/),
  detector("stripe-webhook-secret", "whsec_", /whsec_[A-Za-z0-9+/]{24,}=*/),
  detector("square-token", "sq0atp- sq0csp-", /sq0(?:atp|csp)-[\w-]{22,}/),
  detector("shopify-token", "shpat_ shpca_ shppa_ shpss_", /shp(?:at|ca|pa|ss)_[A-Za-z0-9]{32,}/),
  detector("google-api-key", "AIza", /AIza[\w-]{35}(?![\w+/-])/),
  detector("google-oauth-secret", "GOCSPX-", /GOCSPX-[\w-]{24,}/),
  detector("google-access-token", "ya29.", /ya29\.(?:[a-z]\.)?[\w-]{30,}/),
  detector("anthropic-key", "sk-ant-", /sk-ant-[a-z]{3,5}\d\d-[\w-]{20,}/),
  detector("anthropic-key", "sk-ant-", /sk-ant-[\w-]{32,}/, WORD),
  detector("openrouter-key", "sk-or-v1-", /sk-or-v1-[A-Za-z0-9]{48,}/),
  detector("openai-key", "sk-", /sk-(?:proj|svcacct|admin)-[\w-]{32,}|sk-[A-Za-z0-9]{32,}/, WORD),
  detector("groq-key", "gsk_", /gsk_[A-Za-z0-9]{48,}/),
  detector("xai-key", "xai-", /xai-[A-Za-z0-9]{60,}/),
  detector("perplexity-key", "pplx-", /pplx-[A-Za-z0-9]{40,}/),
  detector("huggingface-token", "hf_", /hf_[A-Za-z0-9]{34,}/, WORD),
  detector("replicate-token", "r8_", /r8_[A-Za-z0-9]{37,}/, WORD),
  detector("npm-token", "npm_", /npm_[A-Za-z0-9]{36,}/),
  detector("pypi-token", "pypi-AgE", /pypi-AgE[\w-]{50,}/),
  detector("rubygems-token", "rubygems_", /rubygems_[a-f0-9]{48,}/),
  detector("docker-token", "dckr_", /dckr_[po]at_[\w-]{24,}/),
  detector("sendgrid-key", "SG.", /SG\.[\w-]{20,24}\.[\w-]{39,}/),
  detector("mailgun-key", "key-", /key-[a-f0-9]{32}(?![\w-])/, WORD),
  detector("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", /do[por]_v1_[a-f0-9]{64,}/),
  detector("databricks-token", "dapi", /dapi[a-f0-9]{32}(?:-\d)?(?![A-Za-z0-9])/),
  detector("vault-token", "hvs. hvb.", /hv[sb]\.[\w-]{24,}/, WORD),
  detector("terraform-token", ".atlasv1.", /\.atlasv1\.([\w-]{60,}=*)/),
  detector("doppler-token", "dp.pt. dp.st. dp.sa. dp.ct.", /dp\.(?:pt|st|sa|ct)\.(?:[\w-]{2,35}\.)?[A-Za-z0-9]{40,}/),
  detector("1password-token", "ops_eyJ", /ops_eyJ[\w+/-]{100,}=*/),
  detector("tailscale-key", "tskey-", /tskey-[a-z]{3,8}-[A-Za-z0-9]{6,20}-[A-Za-z0-9]{20,}/),
  detector("grafana-token", "glsa_ glc_eyJ", /glsa_[A-Za-z0-9]{32}_[a-f0-9]{8}|glc_eyJ[A-Za-z0-9+/]{32,}=*/),
  detector("sentry-token", "sntrys_ sntryu_", /sntry[su]_[\w+/=]{60,}/),
  detector("newrelic-key", "NRAK-", /NRAK-[A-Z0-9]{27,}/),
  detector("atlassian-token", "ATATT3", /ATATT3[\w=-]{100,}/),
  detector("linear-key", "lin_api_", /lin_api_[A-Za-z0-9]{40,}/),
  detector("notion-token", "ntn_", /ntn_[A-Za-z0-9]{40,}/),
  detector("figma-token", "figd_", /figd_[\w-]{40,}/),
  detector("postman-key", "PMAK-", /PMAK-[a-f0-9]{24}-[a-f0-9]{34,}/),
  detector("supabase-key", "sbp_ sb_secret_", /sbp_[a-f0-9]{40,}|sb_secret_[\w-]{30,}/),
  detector("jwt", "eyJ", /eyJ[\w-]{8,}={0,2}\.eyJ[\w-]{4,}={0,2}\.[\w-]{16,}/, WORD),
  detector("url-password", "://", /:\/\/[^\0- :/@"'<>]{0,128}:([^\0- /@"<>]{3,256})(?=@[\w[])/, {
    accepts: isFilledIn,
  }),
  detector("bearer-token", "Bearer", /bearer {1,4}([\w.~+/-]{20,}=*)/i, {
    accepts: (secret) => isFilledIn(secret) && (hasDigitAndLetter(secret) || isRandom(secret)),
  }),
  detector("basic-auth", "Basic", /Basic ([A-Za-z0-9+/]{12,}={0,2})/, { accepts: isUserAndPassword }),
];

/** Secrets known by their label. Where a secret's own form is known too, that kind is the one recorded. */
export const BY_LABEL: readonly Detector[] = [
  labelled("aws-secret-key", "secret", /secret[_ -]?access[_ -]?key/i, /[A-Za-z0-9+/]{40,}/),
  labelled("aws-session-token", "session", /session_?token/i, /[A-Za-z0-9+/]{100,}=*/),
  labelled("azure-key", "AccountKey SharedAccessKey", /AccountKey|SharedAccessKey/, /[A-Za-z0-9+/]{40,}=*/),
  labelled("password", "passw", /passw(?:or)?d/i, /[\w!#$%*+./?@^~-]{8,256}(?![\w!#$%*+./?@^~([-])/, {
    accepts: isValue,
  }),
  labelled(
    "labelled-secret",
    "secret apikey api_key api-key access auth refresh",
    /secret(?:[_-]?key)?|api[_-]?key|(?:access|auth|refresh)[_-]?token/i,
    LABELLED_VALUE,
    { accepts: isValue },
  ),
  // Only as a variable is written: a `page_token` is no secret, and redacting it would break paging.
  labelled("labelled-secret", "_TOKEN", /_TOKEN/, LABELLED_VALUE, { accepts: isValue }),
];

export const DETECTORS: readonly Detector[] = [...BY_FORM, ...BY_LABEL];
