import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { captured, filesIn, PAGES, proseOf, read, ROOT } from './pages.js';

/** As GitHub makes them. */
function anchorsOf(page: string): string[] {
  return captured(proseOf(page), /^#+ (.*)$/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

/** `target` is relative to the repository's root. */
function isBroken(target: string): boolean {
  const [path = '', anchor] = target.split('#');
  return !existsSync(join(ROOT, path)) || (anchor !== undefined && !anchorsOf(path).includes(anchor));
}

function linksOf(page: string): string[] {
  return captured(proseOf(page), /\]\(([^)]+)\)/g)
    .filter((link) => !link.startsWith('https://'))
    .map((link) => (link.startsWith('#') ? page + link : join(dirname(page), link)));
}

test('a missing file and a missing anchor both count as broken', () => {
  const targets = ['docs/install.md#upgrade', 'docs/install.md#no-such-heading', 'docs/no-such-page.md'];
  expect(targets.map(isBroken)).toEqual([false, true, true]);
});

test.each(PAGES)('the links of %s resolve', (page) => {
  expect(linksOf(page).filter(isBroken)).toEqual([]);
});

test('the README links to every page', () => {
  const linked = linksOf('README.md').map((link) => link.replace(/#.*/, ''));
  expect(filesIn('docs', '.md').filter((page) => !linked.includes(page))).toEqual([]);
});

test('the pages that the alerts, the chart and the source name exist', () => {
  const files = [...filesIn('deploy/chart', '.yaml'), ...filesIn('src', '.ts')];
  const targets = files.flatMap((file) => captured(read(file), /\b(docs\/[\w/-]+\.md(?:#[\w-]+)?)/g));
  expect(targets).toContain('docs/monitoring.md#etcdguarddown');
  expect(targets.filter(isBroken)).toEqual([]);
});

test.each(PAGES)('the files of the repository that %s names exist', (page) => {
  const paths = captured(read(page), /(?<![\w/.-])((?:src|test|deploy|certs)\/[\w./-]*\w)(?![\w/.-]*[*{])/g);
  expect(paths.filter(isBroken)).toEqual([]);
});
