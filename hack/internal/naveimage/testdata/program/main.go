// Command program is the smallest thing to make an image of.
package main

func main() {}
