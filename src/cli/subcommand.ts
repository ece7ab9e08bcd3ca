/** One command of `tenon`, such as `tenon call`. Each file in `commands/` exports one. */
export interface Subcommand {
  /** The text that `--help` prints. */
  help: string;
  /** Runs the command with the words that follow its name, and returns the exit code. */
  run(args: string[]): Promise<number>;
}
