package assignment

import (
	"bytes"
	"compress/gzip"
	"io"
	"sync"
)

// compressors are reused, since each takes about a megabyte, however little it is given.
var compressors sync.Pool

// Compress gzips data.
func Compress(data []byte) []byte {
	var packed bytes.Buffer
	compressor, pooled := compressors.Get().(*gzip.Writer)
	if !pooled {
		compressor = gzip.NewWriter(nil)
	}
	defer compressors.Put(compressor)
	compressor.Reset(&packed)
	// Writing to memory does not fail.
	_, _ = compressor.Write(data)
	_ = compressor.Close()
	return packed.Bytes()
}

// Inflate undoes Compress, and stops at limit bytes.
func Inflate(packed []byte, limit int64) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(reader, limit))
}
