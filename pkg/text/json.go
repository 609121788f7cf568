package text

import "encoding/json"

// JSON encodes a value that cannot fail to encode: a type of the API, or what was itself decoded from JSON.
func JSON[T any](value T) []byte {
	encoded, _ := json.Marshal(value)
	return encoded
}
