// Installs the lab's programs ahead of the tests: tsx test/lab/install.ts [PROGRAM[@VERSION]...]
import type { ProgramName } from './programs/catalog.js';
import { findProgram } from './programs/finder.js';

const USUAL = ['etcd', 'etcdctl', 'kube-apiserver', 'kube-controller-manager', 'kubectl', 'helm'];
const requested = process.argv.slice(2);

try {
  for (const request of requested.length > 0 ? requested : USUAL) {
    const [program, version] = request.split('@');
    console.log(await findProgram(program as ProgramName, version));
  }
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
