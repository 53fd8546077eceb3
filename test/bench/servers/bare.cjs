// The label rule on Node's own HTTPS server, with no checks and no log: the most that this machine can do.
const { readFileSync } = require('node:fs');
const https = require('node:https');

const ROLE = 'node-role.kubernetes.io/control-plane';
const tls = { cert: readFileSync(process.env.SSL_CERT_PATH), key: readFileSync(process.env.SSL_KEY_PATH) };
https
  .createServer(tls, (request, response) => {
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => {
      const { uid, object, oldObject } = JSON.parse(Buffer.concat(chunks).toString()).request;
      const allowed = ROLE in object.metadata.labels || !(ROLE in oldObject.metadata.labels);
      response.end(JSON.stringify({ response: { uid, allowed, status: { message: 'RoleLabelProtected' } } }));
    });
  })
  .listen(8443, process.argv[2]);
