// Builds the images ahead of the tests. Run it as root, after both install scripts.
import { findGuardImage } from '../deploy/host/guard-image.js';
import { findFixedImages } from './lab/prepare.js';

await findFixedImages();
await findGuardImage();
