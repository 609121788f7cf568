# Follows github.com/k8snetworkplumbingwg/network-attachment-definition-client: pkg/apis.
kinds:
  NetworkAttachmentDefinition: {stateless: true, noStatus: true}
