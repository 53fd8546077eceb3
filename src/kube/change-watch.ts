import { watchMetadata, type WatchOptions } from './watch.js';

/** These watches only save reads, so they may last this many times as long as the Nodes' watch. */
const LIFETIME_FACTOR = 6;

/** Tells whether objects have changed, so that they need not be read again. Without an open watch it knows nothing. */
export class ChangeWatch {
  private readonly versions = new Map<string, string>();
  private changes = 0;
  private isOpen = false;

  constructor(
    private readonly path: string,
    private readonly name?: string,
    private readonly labelSelector?: string,
  ) {}

  /** Take this before a read. If it is the same later, nothing has changed, and what was read is still good. */
  get generation(): number | undefined {
    return this.isOpen ? this.changes : undefined;
  }

  /** Undefined without an open watch. */
  get names(): string[] | undefined {
    return this.isOpen ? [...this.versions.keys()] : undefined;
  }

  isAt({ name, resourceVersion }: { name: string; resourceVersion: string }): boolean {
    return this.isOpen && this.versions.get(name) === resourceVersion;
  }

  run(
    options: WatchOptions,
    signal: AbortSignal,
    onChange?: (name: string, resourceVersion: string) => void,
  ): Promise<void> {
    const forget = (): void => {
      this.isOpen = false;
      this.changes += 1;
      this.versions.clear();
    };
    return watchMetadata(
      { ...options, timeoutMs: LIFETIME_FACTOR * options.timeoutMs },
      this.path,
      {
        name: this.name,
        labelSelector: this.labelSelector,
        list: () => {
          forget();
          return Promise.resolve('');
        },
        opened: () => (this.isOpen = true),
        closed: () => (this.isOpen = false),
        lost: forget,
        changed: ({ name, resourceVersion }, type) => {
          this.changes += 1;
          if (type === 'DELETED') this.versions.delete(name);
          else this.versions.set(name, resourceVersion);
          onChange?.(name, resourceVersion);
        },
      },
      signal,
    );
  }
}
