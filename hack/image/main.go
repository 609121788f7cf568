// Command image writes nave's container image to standard output, as an archive for `docker load`.
package main

import (
	"fmt"
	"os"

	"nave.dev/nave/hack/internal/naveimage"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: image BINARY NAME:TAG > ARCHIVE")
		os.Exit(2)
	}
	image, err := naveimage.Build(os.Args[1])
	if err == nil {
		err = naveimage.Write(os.Stdout, image, os.Args[2])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}
