package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nave.dev/nave/pkg/assignment"
)

// readText returns the input as UTF-8 whose lines end in LF.
func (r *Reader) readText(in io.Reader) ([]byte, error) {
	limit := int64(MaxBytes)
	if r.small {
		limit = SmallBytes
	}
	data, err := io.ReadAll(io.LimitReader(in, limit+1))
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) && int64(len(data)) <= limit {
		if data, err = assignment.Inflate(data, limit+1); err != nil {
			return nil, fmt.Errorf("damaged gzip: %w", err)
		}
	}
	if err := r.count(Size{bytes: len(data)}); err != nil {
		return nil, err
	}
	// The decoder would make U+FFFD of half a character.
	if len(data)%2 != 0 && (bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))) {
		return nil, errors.New("the UTF-16 text is cut short")
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if bytes.IndexByte(line, 0) >= 0 || !utf8.Valid(line) {
			return nil, fmt.Errorf("line %d is not UTF-8 text: save the file as UTF-8", number)
		}
	}
	return text, nil
}
