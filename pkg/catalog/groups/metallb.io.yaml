# Follows github.com/metallb/metallb: api/v1beta1 and api/v1beta2.
kinds:
  # These belong to one network, where a second cluster would claim the same addresses, so they are not stateless.
  IPAddressPool: {noStatus: true}
  BGPPeer: {noStatus: true}
  L2Advertisement: &settings {stateless: true, noStatus: true}
  BGPAdvertisement: *settings
  BFDProfile: *settings
  Community: *settings
