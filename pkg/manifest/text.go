package manifest

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	gzipMagic     = []byte{0x1f, 0x8b}
	byteOrderMark = []byte("\ufeff")
)

// readText returns the input as UTF-8 whose lines end in LF.
func readText(in io.Reader, b *budget) ([]byte, error) {
	text, err := decompress(in, b)
	if err != nil {
		return nil, err
	}
	if err := b.addBytes(len(text)); err != nil {
		return nil, err
	}
	if bytes.HasPrefix(text, []byte{0xff, 0xfe}) || bytes.HasPrefix(text, []byte{0xfe, 0xff}) {
		if len(text)%2 != 0 {
			return nil, errors.New("the UTF-16 text is cut short")
		}
		if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
			return nil, fmt.Errorf("decode UTF-16: %w", err)
		}
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	return text, checkEncoding(text)
}

// decompress reads the input, through gzip if it needs that.
func decompress(in io.Reader, b *budget) ([]byte, error) {
	buffered := bufio.NewReader(in)
	start, err := buffered.Peek(len(gzipMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if !bytes.Equal(start, gzipMagic) {
		return readWithin(buffered, b)
	}
	// The outer limit ends a stream of empty gzip members, which would never reach the inner one.
	outer := &io.LimitedReader{R: buffered, N: 2 * MaxBytes}
	unzipped, err := gzip.NewReader(outer)
	if err != nil {
		return nil, fmt.Errorf("damaged gzip: %w", err)
	}
	text, err := readWithin(unzipped, b)
	if outer.N == 0 {
		return nil, fmt.Errorf("%w: over %d MiB of gzip", ErrTooLarge, 2*MaxBytes>>20)
	}
	if err != nil {
		return nil, fmt.Errorf("damaged gzip: %w", err)
	}
	return text, nil
}

// readWithin reads at most one byte more than the budget has left.
func readWithin(in io.Reader, b *budget) ([]byte, error) {
	in = io.LimitReader(in, int64(b.bytesLeft())+1)
	start, err := io.ReadAll(io.LimitReader(in, SmallBytes+1))
	if err != nil || len(start) <= SmallBytes {
		return start, err
	}
	if err := b.proveLarge(); err != nil {
		return nil, err
	}
	return io.ReadAll(io.MultiReader(bytes.NewReader(start), in))
}

func checkEncoding(text []byte) error {
	if bytes.IndexByte(text, 0) < 0 && utf8.Valid(text) {
		return nil
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; bytes.IndexByte(line, 0) >= 0 || !utf8.Valid(line) {
			break
		}
	}
	return fmt.Errorf("line %d is not UTF-8 text: save the file as UTF-8", number)
}
