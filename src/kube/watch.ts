import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import * as z from 'zod';
import { type Clock, describeError, type Log } from '../core/runtime.js';
import type { KubeApi } from './api.js';
import { type Metadata, metadataSchema, parseObject } from './objects.js';

export const METADATA_LIST = { Accept: 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1' };
const METADATA = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1';
const RETRY_MS = 1000;

const eventSchema = z.object({
  type: z.string(),
  object: z.object({ metadata: metadataSchema, message: z.string().optional() }),
});

export interface Watcher {
  /** Starts over from a full list, and returns its version. With '', the watch begins with an event for every object. */
  list(): Promise<string>;
  /** Follows only the object of this name, which is all that a Role with `resourceNames` allows. */
  name?: string;
  labelSelector?: string;
  /** Asks for whole objects, and not only their metadata. */
  whole?: boolean;
  opened?(): void;
  /** It has ended in good order. The next one misses nothing, or begins with `list`. */
  closed?(): void;
  changed(metadata: Metadata, type: string, object: unknown): void;
  /** Events may have been missed. */
  lost?(): void;
}

export interface WatchOptions {
  api: KubeApi;
  clock: Clock;
  log: Log;
  timeoutMs: number;
}

/**
 * client-node's own Watch cannot ask for metadata only, which keeps 5,000 Nodes' heartbeats out of memory. The API server
 * ends each watch on time, so one that stays open much longer has silently stopped, and throws.
 *
 * Returns the version to go on from. The first events of a watch from '' are old and in no order, so such a watch has
 * none until the API server has sent a bookmark.
 */
async function watchOnce(
  { api, timeoutMs }: WatchOptions,
  path: string,
  from: string,
  watcher: Watcher,
  signal: AbortSignal,
): Promise<string> {
  const seconds = Math.ceil(timeoutMs / 1000);
  const query = new URLSearchParams({
    watch: 'true',
    resourceVersion: from,
    allowWatchBookmarks: 'true',
    timeoutSeconds: String(seconds),
    ...(watcher.name !== undefined && { fieldSelector: `metadata.name=${watcher.name}` }),
    ...(watcher.labelSelector !== undefined && { labelSelector: watcher.labelSelector }),
  });
  const { connection } = api;
  const { server, address } = connection;
  const { agent, headers } = await connection.authenticate();
  const request = (server.protocol === 'http:' ? http : https).request(`${address}${path}?${query.toString()}`, {
    agent,
    signal,
    headers: { Accept: watcher.whole ? 'application/json' : METADATA },
  });
  for (const [name, value] of headers) request.appendHeader(name, value);
  const timer = setTimeout(() => request.destroy(new Error('it outlasted its timeout')), seconds * 1250 + 1000);
  // The API server that was left may go quiet, and the next one can go on from the same version.
  const unsubscribe = api.failover.onSwitch(() => request.destroy());
  request.on('error', () => undefined);
  let version = from;
  try {
    if (api.connection !== connection) return version;
    const [response] = (await once(request.end(), 'response')) as [http.IncomingMessage];
    if (response.statusCode !== 200) throw new Error(`HTTP ${response.statusCode ?? 0}`);
    watcher.opened?.();
    // Closing the request after the loop has ended is an error too, which must not go unhandled.
    for await (const line of createInterface({ input: response }).on('error', () => undefined)) {
      const event = JSON.parse(line) as { object?: unknown };
      const { type, object } = parseObject(eventSchema, event, 'a watch event');
      if (type === 'ERROR') throw new Error(object.message ?? 'the watch failed');
      if (version !== '' || type === 'BOOKMARK') version = object.metadata.resourceVersion;
      if (type !== 'BOOKMARK') watcher.changed(object.metadata, type, event.object);
    }
    if (!response.complete) throw new Error('the connection was cut');
    return version;
  } catch (error) {
    if (api.connection !== connection) return version;
    throw error;
  } finally {
    clearTimeout(timer);
    unsubscribe();
    request.destroy();
  }
}

/** Follows the metadata of every object at `path` until the signal aborts. Never rejects. */
export async function watchMetadata(
  options: WatchOptions,
  path: string,
  watcher: Watcher,
  signal: AbortSignal,
): Promise<void> {
  const { clock, log } = options;
  const stopped = (): boolean => signal.aborted;
  let version: string | undefined;
  let lastFault: string | undefined;
  while (!stopped()) {
    const started = clock.now();
    try {
      version ??= await watcher.list();
      const reached: string = await watchOnce(options, path, version, watcher, signal);
      version = reached === '' ? undefined : reached;
      watcher.closed?.();
      lastFault = undefined;
    } catch (error) {
      if (stopped()) return;
      version = undefined;
      watcher.lost?.();
      options.api.connection.dropIdleSockets();
      const fault = describeError(error);
      if (fault !== lastFault)
        log.warn({ code: 'WatchLost', path }, `the watch of ${path} stopped, and starts again: ${fault}`);
      lastFault = fault;
    }
    await clock.sleep(Math.max(0, started + RETRY_MS - clock.now()), signal);
  }
}
