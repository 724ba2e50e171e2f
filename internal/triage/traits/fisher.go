package traits

import "math"

// logFisher is the logarithm of the one-sided p-value of Fisher's exact test: the
// chance that at least a of aTotal have a trait, if a+b of all do and the two sides are alike.
func logFisher(a, aTotal, b, bTotal int) float64 {
	if a*bTotal <= b*aTotal {
		return 0
	}
	first := logChoose(aTotal, a) + logChoose(bTotal, b) - logChoose(aTotal+bTotal, a+b)
	sum := 1.0
	for term := 1.0; a < aTotal && b > 0 && term > 1e-12; a, b = a+1, b-1 {
		term *= float64(aTotal-a) * float64(b) / (float64(a+1) * float64(bTotal-b+1))
		sum += term
	}
	return first + math.Log(sum)
}

func logChoose(n, k int) float64 {
	logFactorial := func(n int) float64 {
		result, _ := math.Lgamma(float64(n + 1))
		return result
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}
