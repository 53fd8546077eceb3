import { CONTROL_PLANE, type Guard, nodeReview } from '../lab/index.js';
import { load } from './load.js';
import { interleaved, ratioRow, residentMiB, type Row } from './measure.js';
import { preparePepr, type Server, startBare, startPepr } from './peers.js';

const EARLY_REVIEWS = 6000;

export async function reviewsASecond(guard: Guard): Promise<Row[]> {
  const { lab } = guard;
  const oldObject = await lab.nodes.find('cp2');
  const object = structuredClone(oldObject);
  delete object.metadata.labels[CONTROL_PLANE];
  const review = nodeReview({ operation: 'UPDATE', oldObject, object });
  const [replica] = guard.replicas;
  const ours = { url: replica.url, ca: await guard.caBundle(), daemon: replica.daemon! };
  const isRefused = ({ allowed, status }) => allowed === false && status.message.includes('RoleLabelProtected');
  await preparePepr(lab);
  const early = await interleaved(5, {
    ours: async () => {
      await replica.restart();
      ours.url = replica.url + (await guard.path());
      return load(ours, review, 16, { reviews: EARLY_REVIEWS }, isRefused);
    },
    pepr: async () => {
      const started = await startPepr(lab, review);
      return load(started, review, 16, { reviews: EARLY_REVIEWS }, isRefused).finally(() => started.daemon.kill());
    },
  });
  ours.daemon = replica.daemon!;
  const [pepr, bare] = [await startPepr(lab, review), await startBare(lab, review)];
  const arm = (server: Server) => () => load(server, review, 16, { ms: 3000 }, isRefused);
  const arms = { ours: arm(ours), pepr: arm(pepr), bare: arm(bare) };
  await interleaved(1, arms);
  const rates = await interleaved(6, arms);
  // Each is read at the end of its own last turn, before an idle collection can shrink it.
  const after = async (server: Server) => (await arm(server)(), residentMiB(server.daemon.pid!));
  const memory = [await after(ours), await after(pepr)];
  await Promise.all([pepr, bare].map(({ daemon }) => daemon.kill()));
  const speed = ratioRow(
    `Reviews a second: a ${Math.round(JSON.stringify(review).length / 1000)} KB label removal, 16 connections`,
    '/s',
    rates.ours,
    ['Pepr', rates.pepr],
    { atLeast: 2 },
  );
  return [
    { ...speed, beside: `${speed.beside}; bare Node: ${rates.bare.toFixed(0)} /s` },
    ratioRow('The same, in the first 6,000 after a start', '/s', early.ours, ['Pepr', early.pepr], { atLeast: 2 }),
    ratioRow('Resident memory after that load', 'MiB', memory[0], ['Pepr', memory[1]], { atMost: 1 }),
  ];
}
