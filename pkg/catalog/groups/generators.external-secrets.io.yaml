# Follows github.com/external-secrets/external-secrets: apis/generators/v1alpha1.
kinds:
  # These fetch short-lived tokens, which another cluster can fetch as well.
  ACRAccessToken: &token {stateless: true, noStatus: true}
  CloudsmithAccessToken: *token
  ECRAuthorizationToken: *token
  GCRAccessToken: *token
  GithubAccessToken: *token
  QuayAccessToken: *token
  STSSessionToken: *token
  # The rest, such as Password and SSHKey, may give a value that only the Secret in this cluster holds.
  "*": {noStatus: true}
