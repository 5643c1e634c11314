apiVersion: v2
name: armwise
description: An online recommendation service that learns from late feedback. Bring your own Redis.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
