// The label rule as a Pepr module, with Pepr's default logging.
const { Capability, PeprModule, a } = require('pepr');

const ROLE = 'node-role.kubernetes.io/control-plane';
const roles = new Capability({ name: 'roles', description: 'Keeps the control-plane label on its Nodes.' });
roles
  .When(a.Node)
  .IsUpdated()
  .Validate((request) => {
    const lost = ROLE in (request.OldResource.metadata.labels ?? {}) && !(ROLE in (request.Raw.metadata.labels ?? {}));
    return lost
      ? request.Deny(`RoleLabelProtected: ${request.Raw.metadata.name} needs ${ROLE}`, 403)
      : request.Approve();
  });

const config = { description: 'bench', pepr: { uuid: 'bench', onError: 'reject', alwaysIgnore: { namespaces: [] } } };
// Pepr hands this to `listen` as it is. Given a bare port, it would listen on every interface.
new PeprModule(config, [roles], { deferStart: true }).start({ host: process.argv[2], port: 8443 });
