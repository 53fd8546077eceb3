/** No test reads or watches these. The cache of each costs a list, a watch and their upkeep. */
const UNCACHED = {
  '': ['limitranges', 'podtemplates', 'replicationcontrollers', 'resourcequotas'],
  'admissionregistration.k8s.io': ['mutatingwebhookconfigurations'],
  'apiregistration.k8s.io': ['apiservices'],
  autoscaling: ['horizontalpodautoscalers'],
  batch: ['cronjobs', 'jobs'],
  'certificates.k8s.io': ['certificatesigningrequests'],
  'flowcontrol.apiserver.k8s.io': ['flowschemas', 'prioritylevelconfigurations'],
  'networking.k8s.io': ['ingressclasses', 'ingresses', 'ipaddresses', 'networkpolicies', 'servicecidrs'],
  'node.k8s.io': ['runtimeclasses'],
  'rbac.authorization.k8s.io': ['clusterrolebindings', 'clusterroles', 'rolebindings', 'roles'],
  'resource.k8s.io': ['deviceclasses', 'resourceclaims', 'resourceclaimtemplates', 'resourceslices'],
  'scheduling.k8s.io': ['priorityclasses'],
  'storage.k8s.io': [
    'csidrivers',
    'csinodes',
    'csistoragecapacities',
    'storageclasses',
    'volumeattachments',
    'volumeattributesclasses',
  ],
};

/** Flags that spare an API server work that has nothing to do with the guard. */
export const THRIFTY_FLAGS = {
  'watch-cache-sizes': Object.entries(UNCACHED)
    .flatMap(([group, resources]) => resources.map((resource) => `${resource}${group && `.${group}`}#0`))
    .join(),
  'etcd-count-metric-poll-period': '0',
};
