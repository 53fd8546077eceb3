import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { INSTALLS, installWithNpm, megabytesIn } from '../deploy/support/npm-install.js';
import type { Row } from './measure.js';

export async function installedSize(): Promise<Row[]> {
  const scratch = mkdtempSync(join(tmpdir(), 'etcd-guard-install-'));
  try {
    await installWithNpm(scratch);
    return await Promise.all(
      INSTALLS.map(async ({ source, prefix }) => {
        const megabytes = await megabytesIn(join(scratch, prefix));
        return {
          measure: `What \`npm install\` puts on disk, from ${source}`,
          ours: `${megabytes.toFixed(1)} MB`,
          beside: '',
          result: '',
          target: '10 MB or less',
          met: megabytes <= 10,
        };
      }),
    );
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
