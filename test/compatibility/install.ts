// Builds the release ahead of the tests, so that suites which run side by side do not each build it.
import { buildRelease } from './builds.js';

await buildRelease();
