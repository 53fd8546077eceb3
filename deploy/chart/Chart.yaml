apiVersion: v2
name: etcd-guard
description: Keeps kubectl delete node from costing a Kubernetes cluster its etcd quorum
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.19.0-0"
keywords: [etcd, admission-webhook, control-plane]
