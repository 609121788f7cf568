# Follows github.com/kubernetes-sigs/secrets-store-csi-driver: apis/v1/secretproviderclass_types.go.
kinds:
  SecretProviderClass: {stateless: true, noStatus: true}
