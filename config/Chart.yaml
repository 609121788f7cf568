# This folder is the chart. Its templates read the same manifests that `nave init` and `nave join` apply.
apiVersion: v2
name: nave
description: The hub and the agent of nave, which runs work on many Kubernetes clusters from one
type: application
# `make dist` sets these two.
version: 0.0.0-dev
appVersion: dev
