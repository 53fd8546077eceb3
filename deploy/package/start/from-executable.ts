// The main script of the executable, which carries the build's files as assets.
import { getRawAsset } from 'node:sea';
import { loadProgram } from './loader.js';

const read = (name: string): Buffer => Buffer.from(getRawAsset(name) as ArrayBuffer);

function has(name: string): boolean {
  try {
    return read(name).length > 0;
  } catch {
    return false;
  }
}

void loadProgram({ has, read }).start();
