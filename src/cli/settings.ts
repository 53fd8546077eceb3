import { parseSettings, readConfigFile, SettingsError } from '../config/config-file.js';
import type { Settings } from '../config/settings.js';
import { describeError } from '../core/runtime.js';
import { type CommonFlags, UsageError } from './context.js';

/** A flag, or its variable, wins over the file. */
export function loadSettings(flags: CommonFlags): Settings {
  try {
    const file = parseSettings(flags.config ? readConfigFile(flags.config) : {}, flags.config ?? '');
    const endpoints = flags.endpoints?.split(',').filter((endpoint) => endpoint.trim() !== '');
    const given = parseSettings(
      {
        mode: flags.mode,
        system: flags.system,
        etcd: { endpoints, cacert: flags.cacert, cert: flags.cert, key: flags.key },
      },
      'the flags',
    );
    const etcd = {
      endpoints: given.etcd.endpoints.length > 0 ? given.etcd.endpoints : file.etcd.endpoints,
      cacert: given.etcd.cacert ?? file.etcd.cacert,
      cert: given.etcd.cert ?? file.etcd.cert,
      key: given.etcd.key ?? file.etcd.key,
    };
    return {
      ...file,
      mode: flags.mode ? given.mode : file.mode,
      system: flags.system ? given.system : file.system,
      etcd,
    };
  } catch (error) {
    throw error instanceof SettingsError ? new UsageError(describeError(error)) : error;
  }
}
