package main

import (
	"context"
	"fmt"
	"os"
	"slices"
)

// compare runs each scenario on both binaries in turns, with no baseline, and
// prints the median and range of each. They swap places after every run, so that
// a drift in the machine's speed affects both alike.
func (s settings) compare(ctx context.Context, chosen []scenario) error {
	binaries := [2]string{s.binary, s.against}
	fmt.Println("| Row | Binary | Messages a second | Peak MiB | Command, s |\n|---|---|---|---|---|")
	for _, sc := range chosen {
		sc.baseline = nil
		var samples [2][]sample
		for run := range s.runs {
			for _, i := range []int{run % 2, 1 - run%2} {
				one, err := measure(ctx, binaries[i], sc)
				if err != nil {
					return fmt.Errorf("%s on %s: %w", sc.name, binaries[i], err)
				}
				fmt.Fprintf(os.Stderr, "%s, run %d, %s: %s\n", sc.name, run+1, binaries[i], one)
				samples[i] = append(samples[i], one)
			}
		}
		for i, got := range samples {
			fmt.Printf("| `%s` | %s | %s | %s | %s |\n", sc.name, binaries[i], rate.spread(got, 0), memory.spread(got, 0), wall.spread(got, 1))
		}
	}
	return nil
}

// spread formats the median, and then the lowest and highest value.
func (f figure) spread(samples []sample, digits int) string {
	values := f.sorted(samples)
	return fmt.Sprintf("%.*f (%.*f to %.*f)", digits, f.median(samples), digits, slices.Min(values), digits, slices.Max(values))
}
