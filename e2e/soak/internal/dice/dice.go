// Package dice makes seeded choices.
package dice

import (
	"math/rand/v2"
	"slices"
)

// Pick returns one of the items.
func Pick[T any](random *rand.Rand, items ...T) T {
	return items[random.IntN(len(items))]
}

// Some returns at least one of the items, in their order.
func Some[T comparable](random *rand.Rand, items ...T) []T {
	sure := Pick(random, items...)
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return random.IntN(2) == 0 && item != sure })
}

// Deck deals each of its cards once, so that even a short game has them all, and from then on by their weights.
type Deck[T any] struct {
	random         *rand.Rand
	hand, weighted []T
}

// NewDeck returns an empty Deck.
func NewDeck[T any](random *rand.Rand) *Deck[T] {
	return &Deck[T]{random: random}
}

// Add puts a card in.
func (d *Deck[T]) Add(card T, weight int) {
	d.hand, d.weighted = append(d.hand, card), append(d.weighted, slices.Repeat([]T{card}, weight)...)
}

// Draw returns the next card.
func (d *Deck[T]) Draw() T {
	if len(d.hand) == 0 {
		d.hand = slices.Clone(d.weighted)
	}
	i := d.random.IntN(len(d.hand))
	card := d.hand[i]
	d.hand = slices.Delete(d.hand, i, i+1)
	return card
}
