import { appendFileSync } from 'node:fs';

/** With CLUSTER_TRACE=FILE, each command and wait that takes half a second or more gets a line there. */
export async function traced<T>(what: string, work: Promise<T>): Promise<T> {
  const [file, began] = [process.env.CLUSTER_TRACE, Date.now()];
  try {
    return await work;
  } finally {
    const seconds = (Date.now() - began) / 1000;
    const line = `${new Date(began).toISOString().slice(11, 19)} ${seconds.toFixed(1).padStart(5)} s  ${what}`;
    if (file && seconds >= 0.5) appendFileSync(file, `${line.replace(/\s*\n\s*/g, ' ').slice(0, 140)}\n`);
  }
}
