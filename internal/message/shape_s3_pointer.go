package message

// s3Pointer matches a message of the extended client libraries, whose payload is in S3.
func s3Pointer(v *View) (facts, bool) {
	return facts{}, v.header("ExtendedPayloadSize") != "" || v.header("SQSLargePayloadSize") != ""
}
