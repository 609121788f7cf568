package text

// Head keeps the start of what is written to it, and drops the rest.
type Head struct {
	kept  []byte
	limit int
}

// NewHead returns a Head of at most limit bytes.
func NewHead(limit int) *Head {
	return &Head{limit: limit}
}

func (h *Head) Write(data []byte) (int, error) {
	h.kept = append(h.kept, data[:min(len(data), h.limit-len(h.kept))]...)
	return len(data), nil
}

func (h *Head) String() string {
	return string(h.kept)
}
