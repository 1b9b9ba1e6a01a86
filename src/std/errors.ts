/** A failure with advice, or with an exit status other than 1. */
export class Failure extends Error {
  readonly hint: string | undefined;
  readonly status: number;

  constructor(message: string, options: { readonly hint?: string; readonly status?: number } = {}) {
    super(message);
    this.hint = options.hint;
    this.status = options.status ?? 1;
  }
}

/** The command line is wrong. The message never repeats a stray word, which may be part of a credential. */
export class UsageError extends Failure {
  constructor(message: string) {
    super(message, { status: 2 });
  }
}

/** Reports trouble that does not stop the work. */
export type Warn = (message: string) => void;
