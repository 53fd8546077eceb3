// Loaded into the guard with --require. On SIGUSR2 it collects garbage and prints what is left.
process.on('SIGUSR2', () => {
  global.gc();
  const { heapUsed, rss } = process.memoryUsage();
  console.log(JSON.stringify({ code: 'Vitals', heapUsed, rss, handles: process.getActiveResourcesInfo().length }));
});
