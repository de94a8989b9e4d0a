#include "go_asm.h"
#include "textflag.h"

#define REPEAT(word, x) \
	MOVQ         $word, AX; \
	VMOVQ        AX, x; \
	VPBROADCASTQ x, x

// func shortRunAVX2(dst []float64, s []byte, mark, delimiter byte, shapes *[16][16]shape) (count, length int)
TEXT ·shortRunAVX2(SB), NOSPLIT, $0-80
	MOVQ         dst_base+0(FP), DI
	MOVQ         s_base+24(FP), SI
	MOVQ         s_len+32(FP), R8
	LEAQ         -16(SI)(R8*1), R8        // The last place that can be loaded from.
	MOVBLZX      mark+48(FP), R9
	VPBROADCASTB delimiter+49(FP), X8
	MOVQ         shapes+56(FP), R10
	REPEAT(0x3030303030303030, X9)
	REPEAT(0x7676767676767676, X10)
	REPEAT(0x010a010a010a010a, X11)       // 10 and 1, as bytes
	REPEAT(0x0001006400010064, X12)       // 100 and 1
	REPEAT(0x0001271000012710, X13)       // 10,000 and 1
	REPEAT(0x4197d78400000000, X14)       // 1e8
	XORL         R11, R11

next:
	CMPQ      R11, dst_len+8(FP)
	JGE       done
	CMPQ      SI, R8
	JGT       done
	VMOVDQU   (SI), X0
	VPCMPEQB  X8, X0, X1
	VPMOVMSKB X1, AX
	BSFL      AX, DX             // The end, which is all that the next number waits for.
	JZ        done

	// A bit for each byte that is no digit, from CX, which is past any space and sign.
	VPSUBB    X9, X0, X1
	VPADDUSB  X10, X1, X1
	VPMOVMSKB X1, BX
	XORL      CX, CX
	XORL      R12, R12
	CMPB      (SI), $' '
	SETEQ     CL
	CMPB      (SI)(CX*1), $'-'
	SETEQ     R12B
	ADDL      R12, CX
	SHRL      CX, BX
	TESTL     $1, BX
	JNZ       done
	SHLL      CX, BX
	BSFL      BX, R13            // The end of the whole part.
	CMPL      R13, DX
	JEQ       convert
	CMPB      R9B, (SI)(R13*1)
	JNE       done
	LEAL      -1(BX), AX
	ANDL      AX, BX
	BSFL      BX, BX
	CMPL      BX, DX
	JNE       done

convert:
	// A space or a sign becomes a leading zero. Digits join in twos, fours and eights, which are exact as floats, as is their sum.
	SHLL        $4, R13
	ADDL        DX, R13
	IMUL3L      $shape__size, R13, R13
	ADDQ        R10, R13
	VPSUBUSB    X9, X0, X0
	VPSHUFB     shape_order(R13), X0, X0
	VPMADDUBSW  X11, X0, X0
	VPMADDWD    X12, X0, X0
	VPACKUSDW   X0, X0, X0
	VPMADDWD    X13, X0, X0
	VCVTDQ2PD   X0, X0
	VUNPCKHPD   X0, X0, X1
	VFMADD231SD X14, X0, X1
	VDIVSD      shape_divisors(R13)(R12*8), X1, X1
	VMOVSD      X1, (DI)(R11*8)
	INCQ        R11
	LEAQ        1(SI)(DX*1), SI
	JMP         next

done:
	SUBQ s_base+24(FP), SI
	MOVQ R11, count+64(FP)
	MOVQ SI, length+72(FP)
	RET
