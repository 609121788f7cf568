package config

import "embed"

// Install holds what `nave init` and `nave join` apply: system/ on every cluster, hub/ on the hub and spoke/ on each
// spoke.
//
//go:embed system/*.yaml hub/*.yaml spoke/*.yaml
var Install embed.FS
