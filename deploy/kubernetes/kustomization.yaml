# Replicas on one PostgreSQL. Make the two secrets first: see docs/deploying.md.
# The namespace is also in replicas.yaml, the certificate and ../prometheus/kubernetes.yml.
# cert-manager's secrets have the same three keys as prequent-tls. After a renewal, restart the pods.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: prequent
labels:
  - pairs:
      app.kubernetes.io/name: prequent
    includeSelectors: true
resources:
  - replicas.yaml
  - service.yaml
  - disruption-budget.yaml
images:
  # Where you pushed the image. No such registry exists, so a stranger's image is never pulled.
  - name: prequent
    newName: registry.invalid/prequent
    newTag: "0.1.0"
