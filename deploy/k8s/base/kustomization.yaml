apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, network-policy.yaml]
images:
  - {name: credence, newName: registry.example.com/credence, newTag: 0.1.0}
