// Builds the images that do not depend on the checkout, ahead of the tests. Run it as root, after both install scripts.
import { findFixedImages } from './lab/prepare.js';

await findFixedImages();
