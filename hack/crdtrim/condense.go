package main

import (
	"bytes"

	"go.yaml.in/yaml/v3"
)

// flowBytes bounds the keys and values of a schema that goes on one line.
const flowBytes = 600

// condense puts each small schema that has no description on one line. Indentation is most of a deep schema's size.
func condense(document []byte) ([]byte, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(document, &root); err != nil {
		return nil, err
	}
	weigh(&root)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err := encoder.Encode(&root)
	return out.Bytes(), err
}

// weigh sets the style of a node and all below it, and returns their size.
func weigh(node *yaml.Node) int {
	size := len(node.Value)
	if node.Value == "description" {
		size = flowBytes
	}
	for _, child := range node.Content {
		size += weigh(child)
	}
	if size < flowBytes && node.Kind != yaml.ScalarNode {
		node.Style = yaml.FlowStyle
	}
	return size
}
